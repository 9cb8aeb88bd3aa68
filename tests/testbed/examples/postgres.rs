//! A PostgreSQL server for programs in other languages. It prints the URL of a new database for each
//! line that it reads, and stops at the end of its input.

fn main() {
    let server = graven_testbed::Postgres::start();
    std::io::stdin().lines().for_each(|_| println!("{}", server.database()));
}
