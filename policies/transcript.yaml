# The plain design: extend until the cap, with the system prompt inline.
# It relies wholly on the provider's implicit cache, and loses money where that does not hit.
extends: hybrid
explicit_cache: false
adaptive: false
