"""The Cepheid search of Dékány et al. (2019): zero points, the funnel, and distances."""
