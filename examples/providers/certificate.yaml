# A key and a certificate, by OpenTofu's providers `tls` and `local`. docs/providers.md says how to get them.
#
#   settle up examples/providers/certificate.yaml --provider-dir FOLDER
heat_template_version: 2021-04-16
description: A self-signed certificate and its key, in two files of the current folder.

parameters:
  host:
    type: string
    default: shop.example

resources:
  key:
    type: Tofu::tls_private_key
    properties:
      algorithm: ED25519

  certificate:
    type: Tofu::tls_self_signed_cert
    properties:
      private_key_pem: {get_attr: [key, private_key_pem]}
      subject: {common_name: {get_param: host}}
      dns_names: [{get_param: host}]
      allowed_uses: [server_auth]
      validity_period_hours: 2160
      # An update in its last 30 days replaces it.
      early_renewal_hours: 720

  key_file:
    type: Tofu::local_sensitive_file
    properties:
      filename: {list_join: [., [{get_param: host}, key]]}
      content: {get_attr: [key, private_key_pem]}
      file_permission: "0600"

  certificate_file:
    type: Tofu::local_file
    properties:
      filename: {list_join: [., [{get_param: host}, pem]]}
      content: {get_attr: [certificate, cert_pem]}
      file_permission: "0644"

outputs:
  certificate:
    value: {get_attr: [certificate, cert_pem]}
