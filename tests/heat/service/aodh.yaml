heat_template_version: 2021-04-16
resources:
  event:
    type: OS::Aodh::EventAlarm
    properties:
      event_type: compute.instance.update
      query: [{field: traits.state, op: eq, value: error}]
      alarm_actions: ['log://']
  load:
    type: OS::Aodh::GnocchiResourcesAlarm
    properties:
      {metric: cpu, resource_id: web, resource_type: instance, aggregation_method: mean, threshold: 50,
       comparison_operator: gt, granularity: 60, evaluation_periods: 2, severity: critical}
outputs:
  objects:
    value:
      - alarming v2/alarms/{event}
      - alarming v2/alarms/{load}
