heat_template_version: 2021-04-16
resources:
  secret:
    type: OS::Barbican::Secret
    properties: {payload: words, payload_content_type: text/plain, secret_type: passphrase}
  container:
    type: OS::Barbican::GenericContainer
    properties: {secrets: [{name: one, ref: {get_resource: secret}}]}
outputs:
  objects:
    value:
      - key-manager v1/secrets
      - key-manager v1/containers
