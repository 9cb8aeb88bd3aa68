//! A workbook's value as the text that means the same in any table.

use std::borrow::Cow;

use calamine::{DataRef, ExcelDateTime};

const DAY: f64 = 86_400.0;

pub fn text<'a>(value: &'a DataRef) -> Cow<'a, str> {
    match value {
        DataRef::Empty => "".into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.into(),
        DataRef::Int(number) => number.to_string().into(),
        DataRef::Float(number) => number.to_string().into(),
        DataRef::Bool(truth) => truth.to_string().into(),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::DateTime(moment) => dated(moment).into(),
    }
}

fn dated(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() {
        return ((days * DAY * 1e3).round() / 1e3).to_string();
    }
    // A spreadsheet shows no date for these either.
    if !(0.0..2_958_466.0).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
    let (date, time) =
        (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}{fraction}"));
    match time.as_str() {
        _ if days < 1.0 => time,
        "00:00:00" => date,
        _ => format!("{date} {time}"),
    }
}
