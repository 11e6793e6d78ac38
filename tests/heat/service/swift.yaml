heat_template_version: 2021-04-16
resources:
  container:
    type: OS::Swift::Container
    properties: {name: files, X-Container-Read: '.r:*', X-Container-Meta: {Web-Index: index.html}}
  bucket: {type: AWS::S3::Bucket, properties: {AccessControl: PublicRead}}
outputs:
  objects:
    value:
      - object-store ?format=json
