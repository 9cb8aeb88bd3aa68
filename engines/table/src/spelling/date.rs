//! Dates and times as people and spreadsheets write them, as seconds since 1970 UTC.

use jiff::civil::{Date, Time};

use super::{Meaning, Style};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const EPOCH: Date = Date::constant(1970, 1, 1);

pub fn parse(cell: &str) -> Option<Meaning> {
    if !(6..=48).contains(&cell.len()) {
        return None;
    }
    let (day, seconds) = match cell.split_once(':') {
        Some((to_hour, _)) => {
            let day = to_hour.trim_end_matches(|digit: char| digit.is_ascii_digit());
            (day.strip_suffix(['T', ' '])?, time_of_day(&cell[day.len()..])?)
        }
        None => (cell, 0.0),
    };
    let mut parts = day.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty()).peekable();
    parts.next_if(|part| position(part, &WEEKDAYS).is_some());
    let (Some(a), Some(b), Some(c), None) = (parts.next(), parts.next(), parts.next(), parts.next()) else {
        return None;
    };
    let at = |year, month, day| midnight(year, month, day).map(|midnight| midnight + seconds);
    let one = |value: Option<f64>| value.map(|value| Meaning::One(value, None));
    match (position(a, &MONTHS), position(b, &MONTHS)) {
        (Some(month), _) => one(at(c, month, b)),
        (_, Some(month)) if a.len() == 4 && a.parse::<u16>().is_ok() => one(at(a, month, c)),
        (_, Some(month)) => one(at(c, month, a)),
        _ => {
            let mark = ['-', '/', '.'].into_iter().find(|&mark| day.matches(mark).count() >= 2)?;
            if a.len() == 4 {
                return one(at(a, small(b)?, c));
            }
            // 24-01-15 may start with its year, and 1.2.10 is a version.
            let year_last = c.len() == 4 || mark == '/' || (mark == '.' && a.len() == 2 && b.len() == 2);
            let usual = (mark == '.').then_some(Style::European);
            Meaning::of(at(c, small(a)?, b), at(c, small(b)?, a), usual).filter(|_| year_last)
        }
    }
}

/// Whether this may be a spreadsheet's number for a day from 1927 to 2099. Which day cannot be told:
/// some workbooks count from 1900 and some from 1904.
pub fn is_day_count(cell: &str) -> bool {
    super::number::plain(&cell.replacen(',', ".", 1)).is_some_and(|days| (10_000.0..73_051.0).contains(&days))
}

/// The place, from 1, of the name that starts with this word of three or more letters.
fn position(word: &str, names: &[&str]) -> Option<i8> {
    let starts = |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let could_be = word.len() >= 3 && word.as_bytes()[0].is_ascii_alphabetic();
    could_be.then(|| names.iter().position(starts))?.map(|index| index as i8 + 1)
}

/// One or two digits.
fn small(digits: &str) -> Option<i8> {
    (digits.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().ok())?
}

fn midnight(year: &str, month: i8, day: &str) -> Option<f64> {
    // Years of two digits run from 1969 to 2068, as in POSIX strptime.
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        (2, year @ ..69) => 2000 + year,
        (2, year) => 1900 + year,
        _ => return None,
    };
    let day = ["st", "nd", "rd", "th"].iter().find_map(|suffix| day.strip_suffix(suffix)).unwrap_or(day);
    Some(Date::new(year, month, small(day)?).ok()?.duration_since(EPOCH).as_secs_f64())
}

/// Seconds from midnight UTC for `9:05`, `9:05:30.25 PM`, `21:05:30+01:00` and the like.
fn time_of_day(text: &str) -> Option<f64> {
    let end =
        text.find(|c: char| !(c.is_ascii_digit() || matches!(c, ':' | '.' | ','))).unwrap_or(text.len());
    let (clock, rest) = (&text[..end], text[end..].trim_start());
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
    let mut parts = clock.splitn(3, ':').map(small);
    let (hour, minute, second) = (parts.next()??, parts.next()??, parts.next().unwrap_or(Some(0))?);
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("AM" | "am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("PM" | "pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, rest),
    };
    let whole = Time::new(hour, minute, second, 0).ok()?.duration_since(Time::midnight()).as_secs_f64();
    let fraction: f64 = if fraction.is_empty() { 0.0 } else { format!("0.{fraction}").parse().ok()? };
    Some(whole - offset(zone.trim_start())? + fraction)
}

/// Seconds ahead of UTC.
fn offset(zone: &str) -> Option<f64> {
    let zone = ["Z", "UTC", "GMT"].iter().find_map(|utc| zone.strip_prefix(utc)).unwrap_or(zone);
    if zone.is_empty() {
        return Some(0.0);
    }
    let (sign, size) =
        zone.strip_prefix('+').map(|size| (1.0, size)).or(zone.strip_prefix('-').map(|size| (-1.0, size)))?;
    let (hours, minutes) = size.split_once(':').or(size.split_at_checked(2)).unwrap_or((size, ""));
    let minutes = if minutes.is_empty() { 0 } else { small(minutes)? };
    Some(sign * (f64::from(small(hours)?) * 3600.0 + f64::from(minutes) * 60.0))
}
