mod contract;
mod learning;
mod study;
