mod closeness;
mod formats;
mod layouts;
mod maps;
mod privacy;
mod search;
mod tables;
