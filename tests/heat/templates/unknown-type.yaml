heat_template_version: 2021-04-16
resources:
  odd: {type: No::Such::Type}
