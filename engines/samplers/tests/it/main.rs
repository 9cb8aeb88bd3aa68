mod combining;
mod contract;
mod importance;
mod learning;
mod ranges;
mod strengths;
mod study;
mod top;
