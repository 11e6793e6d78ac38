# Lets a template that was written for Neutron's retired LBaaS v2 make its load balancers in Octavia:
#
#   settle up main.yaml -e lbaas-to-octavia.yaml
resource_registry:
  OS::Neutron::LBaaS::*: OS::Octavia::*
