"""The DreamerV3 teacher (Hafner et al., "Mastering Diverse Domains through World Models")."""
