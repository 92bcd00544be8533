"""``starbeat train --task classify``: a user's classes and survey, as a head on the shipped network."""
