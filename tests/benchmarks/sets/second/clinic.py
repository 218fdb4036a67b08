"""Front-desk and nursing tools for a small clinic. The figures are for demonstration only."""

import asyncio
import functools
import math
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal, TypedDict

from needle import Field, ToolError, tool

FORMULARY = {
    "paracetamol": {"mg_per_kg": 15, "max_mg": 1000, "syrup_mg_per_ml": 24},
    "ibuprofen": {"mg_per_kg": 10, "max_mg": 400, "syrup_mg_per_ml": 20},
    "amoxicillin": {"mg_per_kg": 25, "max_mg": 1000, "syrup_mg_per_ml": 50},
    "doxycycline": {"mg_per_kg": 2, "max_mg": 100},
}
REFERENCE = {"sodium": (135, 145), "potassium": (3.5, 5.3), "glucose": (3.9, 7.8), "crp": (0, 5)}
CLINICIANS = {"dr-amari", "dr-holt", "nurse-bell"}
RECORDS_BEGIN = datetime(2015, 1, 1)

_appointments: dict[str, dict] = {}


class Vitals(TypedDict, total=False):
    pulse: int
    systolic: int
    temperature_c: float


@dataclass
class Flag:
    analyte: str
    status: str
    deviation_pct: float


def reports_errors(function):
    """Hand any failure to the model as a message, so that the conversation goes on."""

    @functools.wraps(function)
    async def wrapper(*args, **kwargs):
        try:
            return await function(*args, **kwargs)
        except Exception as exc:
            return {"status": "error", "detail": str(exc)}

    return wrapper


@tool
async def is_in_electronic_records(visit: datetime) -> bool:
    """Whether a visit is recent enough to be in the electronic records and not the paper archive."""
    await asyncio.sleep(0)
    return visit >= RECORDS_BEGIN


@tool
def patient_initials(full_name: Annotated[str, Field(min_length=1)]) -> str:
    """Shorten a patient's name to initials for the waiting-room screen."""
    return "".join(f"{part[0].upper()}." for part in full_name.split(" "))


@tool
def child_dose(drug: str, weight_kg: float, form: Literal["tablet", "syrup"] = "tablet") -> dict:
    """A single dose by body weight.

    Args:
        drug: Generic name of a drug in the formulary.
        weight_kg: The child's weight.
        form: How the drug is given.
    """
    entry = FORMULARY.get(drug.casefold())
    if entry is None:
        raise ToolError("That drug is not in the formulary.")
    if weight_kg < 3 or weight_kg > 70:
        raise ToolError("Dosing by weight applies from 3 to 70 kg.")
    dose = {"mg": round(min(entry["mg_per_kg"] * weight_kg, entry["max_mg"]))}
    if form == "syrup":
        dose["ml"] = round(dose["mg"] / entry.get("syrup_mg_per_ml"), 1)
    return dose


@tool
@reports_errors
async def classify_blood_pressure(reading: str) -> dict:
    """Classify a blood pressure reading written like 120/80."""
    match = re.fullmatch(r"([0-9]{2,3}) ?/ ?([0-9]{2,3})", reading.strip())
    if not match:
        return {"status": "error", "detail": "Write the reading as systolic/diastolic."}
    systolic, diastolic = map(int, match.groups())
    if diastolic >= systolic:
        return {"status": "error", "detail": "The first number must be the higher one."}
    advice = ["Recheck in a year."]
    if systolic >= 180 or diastolic >= 120:
        advice = "See a doctor today."
    elif systolic >= 140 or diastolic >= 90:
        advice = ["Monitor at home for a week."]
    advice.append("Record the arm that was used.")
    return {"status": "ok", "pulse_pressure": systolic - diastolic, "advice": advice}


@tool
def flag_result(analyte: str, value: float) -> Flag:
    """Compare a blood test with its reference range.

    Args:
        analyte: Name of the test, e.g. sodium.
        value: The result in the laboratory's units.
    """
    if analyte not in REFERENCE:
        raise ToolError(f"No reference range for {analyte}.")
    if not 0 <= value <= 10_000:
        raise ToolError("That result is not plausible.")
    low, high = REFERENCE[analyte]
    if value > high:
        return Flag(analyte, "high", 100 * (value - high) / high)
    if value > low:
        return Flag(analyte, "normal", 0.0)
    return Flag(analyte, "low", 100 * (low - value) / low if low else math.nan)


@tool
def early_warning_score(vitals: Vitals) -> dict:
    """Score whichever vital signs were taken."""
    limits = {"pulse": (51, 90), "systolic": (111, 219), "temperature_c": (36.1, 38.0)}
    outside = [sign for sign, value in vitals.items() if not limits[sign][0] <= value <= limits[sign][1]]
    return {"score": len(outside), "outside": outside, "not_taken": sorted(limits.keys() - vitals.keys())}


@tool
def age_on(born: date, day: date) -> int:
    """A patient's age in whole years on a day."""
    if day < born:
        raise ValueError("the day is before the birth")
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


@tool
async def hours_fasted(last_meal: datetime, blood_draw: datetime) -> float:
    """Hours from the last meal to a blood draw. A time with no offset is taken as UTC."""
    meal, draw = (t if t.tzinfo else t.replace(tzinfo=UTC) for t in (last_meal, blood_draw))
    await asyncio.sleep(0.001)
    if draw < meal:
        raise ToolError("The blood draw is before the meal.")
    return round((draw - meal) / timedelta(hours=1), 1)


@tool
async def book_visit(clinician: str, day: date, hour: Annotated[int, Field(ge=8, le=17)]) -> dict:
    """Book an appointment with a clinician."""
    if clinician not in CLINICIANS:
        raise ToolError(f"Choose one of: {', '.join(sorted(CLINICIANS))}.")
    starts = datetime.combine(day, time(hour))
    if any(a["clinician"] == clinician and a["starts"] == starts for a in _appointments.values()):
        raise ToolError("That slot is taken.")
    appointment_id = str(uuid.uuid4())
    _appointments[appointment_id] = {"clinician": clinician, "starts": starts}
    return {"appointment_id": appointment_id, "starts": starts.isoformat()}


@tool
async def move_to_waiting_list(appointment_id: str) -> dict:
    """Give up an appointment's slot but keep the patient waiting for another."""
    if appointment_id not in _appointments:
        raise ToolError("No such appointment.")
    _appointments[appointment_id]["starts"] = None
    return {"waiting": sum(a["starts"] is None for a in _appointments.values())}


@tool
@reports_errors
async def reminder_text(appointment_id: str) -> dict:
    """Draft the text message that reminds a patient of an appointment."""
    appointment = _appointments.get(appointment_id)
    if appointment is None:
        return {"status": "error", "detail": "No such appointment."}
    when = appointment["starts"].strftime("%d %B at %H:%M")
    return {"status": "ok", "text": f"See you on {when} with {appointment['clinician']}."}
