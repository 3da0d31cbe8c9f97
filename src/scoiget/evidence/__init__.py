"""From counts to the measurements that the likelihood reads."""
