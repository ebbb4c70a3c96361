from_spec: vars
from_vars: vars
