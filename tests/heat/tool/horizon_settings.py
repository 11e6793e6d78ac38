"""Horizon with Heat's dashboard, for minicloud. It keeps nothing outside its process."""

import os
import secrets
import warnings
from pathlib import Path

import heat_dashboard.enabled
from openstack_dashboard import defaults
from openstack_dashboard.local import enabled

# Horizon reads these two while its own settings load. Without a key it writes one into its package.
defaults.SECRET_KEY = secrets.token_hex()
enabled.__path__ += heat_dashboard.enabled.__path__

from openstack_dashboard import settings as stock

globals().update({name: value for name, value in vars(stock).items() if name.isupper()})

ALLOWED_HOSTS = ["127.0.0.1"]
OPENSTACK_KEYSTONE_URL = os.environ["OS_AUTH_URL"]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
SESSION_ENGINE = "django.contrib.sessions.backends.cache"

_policies = Path(heat_dashboard.__file__).with_name("conf")
stock.POLICY_FILES["orchestration"] = str(_policies / "heat_policy.yaml")
stock.DEFAULT_POLICY_FILES["orchestration"] = str(_policies / "default_policies" / "heat.yaml")

# Nothing here loads styles or scripts.
COMPRESS_ENABLED = False
COMPRESS_PRECOMPILERS = ()

warnings.simplefilter("ignore")
LOGGING = {
    "version": 1,
    "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["errors"]},
}
