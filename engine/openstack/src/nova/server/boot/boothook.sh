#!/bin/sh
# Templates call the image's cfn tools, if it has any, under /opt/aws/bin.
if command -v cfn-create-aws-symlinks >/dev/null; then cfn-create-aws-symlinks || true; fi
