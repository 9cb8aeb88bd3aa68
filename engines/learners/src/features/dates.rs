//! The parts of a date that recur, which a tree cannot find in a count of seconds.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, strum::VariantArray, strum::Display)]
pub enum DatePart {
    #[strum(to_string = "day of year")]
    DayOfYear,
    #[strum(to_string = "day of month")]
    DayOfMonth,
    #[strum(to_string = "weekday")]
    Weekday,
    #[strum(to_string = "time of day")]
    MinuteOfDay,
}

impl DatePart {
    fn of(self, time: DateTime) -> f32 {
        f32::from(match self {
            Self::DayOfYear => time.day_of_year(),
            Self::DayOfMonth => time.day().into(),
            Self::Weekday => time.weekday().to_monday_zero_offset().into(),
            Self::MinuteOfDay => i16::from(time.hour()) * 60 + i16::from(time.minute()),
        })
    }
}

fn civil(seconds: f64) -> Option<DateTime> {
    let instant = Timestamp::from_second(seconds as i64).ok().filter(|_| seconds.is_finite())?;
    Some(Offset::UTC.to_datetime(instant))
}

pub fn varying(seconds: &[f64]) -> Vec<DatePart> {
    let varies = |part: &DatePart| {
        let mut values = seconds.iter().filter_map(|seconds| civil(*seconds)).map(|time| part.of(time));
        values.next().is_some_and(|first| values.any(|value| value != first))
    };
    <DatePart as strum::VariantArray>::VARIANTS.iter().copied().filter(varies).collect()
}

pub fn read(parts: &[DatePart], seconds: &[f64]) -> Vec<Vec<f32>> {
    let times: Vec<_> = seconds.iter().map(|seconds| civil(*seconds)).collect();
    let feature =
        |part: &DatePart| times.iter().map(|time| time.map_or(f32::NAN, |time| part.of(time))).collect();
    parts.iter().map(feature).collect()
}
