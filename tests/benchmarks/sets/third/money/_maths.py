"""Arithmetic and tables behind the money tools."""

RATES = {"EUR": 1.0, "USD": 1.09, "GBP": 0.85, "JPY": 162.0, "CHF": 0.95}
SYMBOLS = {"EUR": "€", "USD": "$", "GBP": "£", "JPY": "¥"}
BANDS = [(12_570, 0.0), (50_270, 0.2), (125_140, 0.4), (None, 0.45)]


def between(name, value, low, high):
    if not low <= value <= high:
        raise ValueError(f"{name} must be between {low} and {high}")
    return value


def currency(code):
    code = code.strip().upper()
    if code not in RATES:
        raise ValueError(f"unsupported currency; use one of {', '.join(RATES)}")
    return code


def annuity(principal, monthly_rate, months):
    return principal * monthly_rate / (1 - (1 + monthly_rate) ** -months)


def tax_on(income):
    tax, floor = 0.0, 0
    for ceiling, rate in BANDS:
        tax += (min(income, ceiling) - floor) * rate
        if income <= ceiling:
            break
        floor = ceiling
    return tax


def apportion(pence, weights):
    whole = sum(weights)
    shares = [pence * weight // whole for weight in weights]
    for index in range(pence - sum(shares)):
        shares[index] += 1
    assert sum(shares) == pence
    return shares
