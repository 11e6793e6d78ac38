heat_template_version: 2021-04-16
resources:
  queue: {type: OS::Zaqar::Queue, properties: {name: jobs}}
  subscription:
    type: OS::Zaqar::Subscription
    properties: {queue_name: {get_resource: queue}, subscriber: 'mailto:a@example.org', ttl: 600}
  url: {type: OS::Zaqar::SignedQueueURL, properties: {queue: {get_resource: queue}, methods: [POST], ttl: 600}}
outputs:
  objects:
    value:
      - messaging v2/queues/jobs
      - messaging v2/queues/jobs/subscriptions/{subscription}
