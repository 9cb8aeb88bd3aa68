mod checkout;
mod clone;
mod coprocess;
mod fixture;
mod process;
mod report;
mod slot;
mod usage;
