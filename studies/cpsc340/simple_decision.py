"""The depth-2 tree of question 2.3, as `python main.py -q 2.3` exports it. 1 is a blue state and 2 a red one."""
# ruff: noqa: RET505


def predict(row):
    """The class of `row`, which maps column names to values. None or NaN is a gap."""
    longitude = _number(row["longitude"])
    latitude = _number(row["latitude"])
    if latitude is not None and latitude <= 37.6821065:
        if longitude is not None and longitude <= -114.0629525:
            return 1
        else:
            return 2
    elif longitude is not None and longitude <= -96.55674099999999:
        return 2
    else:
        return 1


def _is_gap(value, gaps=()):
    if isinstance(value, str):
        return value.strip().lower() in ("", "nan", *gaps)
    return value is None or type(value).__name__ == "NAType" or value != value or value in gaps


def _number(value, gaps=()):
    return None if _is_gap(value, gaps) or _is_gap(float(value), gaps) else float(value)
