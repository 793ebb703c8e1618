"""Who a caller is: local tokens, and those of an OIDC provider."""
