terraform {
  required_providers {
    # No such registry exists. The run's settings say where the provider is.
    openstack = { source = "settle.test/local/openstack" }
  }
}

variable "word" { default = "one" }
variable "fail" { default = "False" }
variable "tags" {
  type    = list(string)
  default = null
}

resource "openstack_orchestration_stack_v1" "site" {
  name             = "site"
  template_opts    = { Bin = file("site.yaml") }
  environment_opts = { Bin = "\n" }
  parameters       = { word = var.word, fail = var.fail, secret = "chosen-in-tofu" }
  tags             = var.tags
  disable_rollback = true

  # The provider reads the mask into its state, and with this sends it back in each update.
  lifecycle {
    ignore_changes = [parameters["secret"]]
  }
}

output "outputs" {
  value = { for it in openstack_orchestration_stack_v1.site.outputs : it.output_key => it.output_value }
}
