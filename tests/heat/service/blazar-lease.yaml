heat_template_version: 2021-04-16
resources:
  lease:
    type: OS::Blazar::Lease
    properties:
      name: week
      start_date: 2099-01-01 10:00
      end_date: 2099-01-08 10:00
      reservations: [{resource_type: 'physical:host', min: 1, max: 1, hypervisor_properties: '', resource_properties: ''}]
outputs:
  objects:
    value:
      - reservation leases/{lease}
