parameters:
  image: cirros
  flavor: m1.tiny
