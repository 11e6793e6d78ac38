heat_template_version: 2021-04-16
resources:
  service: {type: OS::Manila::SecurityService, properties: {name: users, type: ldap, server: ldap.example.org, description: ours}}
  share:
    type: OS::Manila::Share
    properties:
      {name: files, description: ours, share_protocol: NFS, size: 1, metadata: {a: b},
       access_rules: [{access_type: ip, access_to: 192.0.2.0/24, access_level: ro}]}
outputs:
  objects:
    value:
      - sharev2 security-services/{service}
      - sharev2 shares/{share}
      - sharev2 share-access-rules?share_id={share}
