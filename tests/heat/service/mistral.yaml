heat_template_version: 2021-04-16
resources:
  flow:
    type: OS::Mistral::Workflow
    properties:
      type: direct
      input: {word: one}
      output: {said: <% $.word %>}
      tasks: [{name: say, action: std.noop, on_success: [end]}, {name: end, action: std.noop}]
  trigger:
    type: OS::Mistral::CronTrigger
    properties: {pattern: 0 0 1 1 *, count: 2, workflow: {name: {get_resource: flow}, input: {word: two}}}
  thing:
    type: OS::Mistral::ExternalResource
    properties: {input: {word: three}, actions: {CREATE: {workflow: {get_resource: flow}}}}
outputs:
  objects:
    value:
      - workflowv2 workflows/{flow}
      - workflowv2 cron_triggers/{trigger}
      - workflowv2 executions/{thing}
