"""A share, written for people. It stands apart from `formats`, so that the server can use it without scipy."""


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so."""
    if 0 < abs(share) < 0.001:
        return f"{share * 100:.1g}%" if abs(share) >= 1e-5 else "≈0%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")
