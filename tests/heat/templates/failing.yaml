parameter_defaults: {fail: true}
