# A PostgreSQL database with its owner, and a login that may read it.
#
#   settle up examples/providers/database.yaml --provider-dir FOLDER -p password=SECRET
heat_template_version: 2021-04-16
description: A database on a PostgreSQL server that runs already.

parameters:
  host: {type: string, default: 127.0.0.1}
  port: {type: number, default: 5432}
  sslmode: {type: string, default: require, description: Give disable for a server without TLS.}
  admin: {type: string, default: postgres, description: A superuser.}
  password: {type: string, hidden: true}
  name: {type: string, default: shop}

resources:
  pg:
    type: Tofu::Provider::postgresql
    properties:
      host: {get_param: host}
      port: {get_param: port}
      sslmode: {get_param: sslmode}
      username: {get_param: admin}
      password: {get_param: password}

  owner:
    type: Tofu::postgresql_role
    properties:
      provider: {get_resource: pg}
      name: {list_join: [_, [{get_param: name}, owner]]}

  database:
    type: Tofu::postgresql_database
    properties:
      provider: {get_resource: pg}
      name: {get_param: name}
      owner: {get_attr: [owner, name]}

  # Every new database has this schema already.
  public:
    type: Tofu::postgresql_schema
    update_policy: {import_existing: true}
    properties:
      provider: {get_resource: pg}
      database: {get_attr: [database, name]}
      name: public
      owner: {get_attr: [owner, name]}

  reader_password:
    type: OS::Heat::RandomString

  reader:
    type: Tofu::postgresql_role
    properties:
      provider: {get_resource: pg}
      name: {list_join: [_, [{get_param: name}, reader]]}
      login: true
      password: {get_attr: [reader_password, value]}

  new_tables:
    type: Tofu::postgresql_default_privileges
    properties:
      provider: {get_resource: pg}
      database: {get_attr: [database, name]}
      schema: {get_attr: [public, name]}
      owner: {get_attr: [owner, name]}
      role: {get_attr: [reader, name]}
      object_type: table
      privileges: [SELECT]

outputs:
  reader_password: {value: {get_attr: [reader_password, value]}}
