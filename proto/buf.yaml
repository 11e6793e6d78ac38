version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The services are named as Google's AIPs name them, with no suffix.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
