mod contract;
mod importance;
mod learning;
mod study;
mod top;
