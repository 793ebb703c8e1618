"""The one loader of skills.

A skill's body loads only when it is used. So a skill that is listed is `on_demand`, with a `Listing`.
"""
