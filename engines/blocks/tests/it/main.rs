mod damage;
mod folders;
mod memory;
mod merge;
mod sharing;
mod working;
