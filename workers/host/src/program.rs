//! From an argument list to a program that can start, or to the reason why it cannot.

use std::io::{self, Read};
use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::{env, fs};

use graven_values::{Code, Error, OrFail, Result};
use rustix::io::Errno;

/// Output is kept where any reader can see it, and scripts print their environment.
const CREDENTIALS: [&str; 3] = ["GRAVEN_TOKEN", "GRAVEN_MARKET_TOKEN", "GRAVEN_DATABASE_URL"];

/// The command, to run in `folder` with no input and with its output piped.
pub fn command(arguments: &[String], folder: &Path) -> Result<Command> {
    let Some((program, arguments)) = arguments.split_first().filter(|(program, _)| !program.is_empty())
    else {
        return Err(Error::invalid("the command names no program")
            .hint(r#"write it as a list, such as ["python", "train.py"]"#));
    };
    let folder = path::absolute(folder).or_fail(Code::InvalidInput, "cannot find the command's folder")?;
    let mut command = match program.contains('/') {
        true => Command::new(folder.join(program).components().as_path()),
        false => Command::new(program),
    };
    command.args(arguments).current_dir(&folder).env("PWD", &folder);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in CREDENTIALS {
        command.env_remove(name);
    }
    // Python holds back what it prints to a pipe, and reports would come too late to prune on.
    if env::var_os("PYTHONUNBUFFERED").is_none() {
        command.env("PYTHONUNBUFFERED", "1");
    }
    Ok(command)
}

pub fn cannot_start(command: &Command, cause: &io::Error) -> Error {
    let folder = command.get_current_dir().unwrap_or(Path::new("."));
    let program = Path::new(command.get_program());
    let name = program.strip_prefix(folder).map_or(program.to_owned(), |name| Path::new(".").join(name));
    let refuse = |why: &str| Error::invalid(format!("cannot run {name:?}: {why}"));
    if !folder.is_dir() {
        return refuse(&format!("there is no folder {}", folder.display()));
    }
    match Errno::from_io_error(cause) {
        Some(Errno::NOENT | Errno::NOTDIR) => {
            let (why, hint) = missing(program, folder);
            refuse(&why).hint(hint)
        }
        Some(Errno::ACCESS) if program.is_dir() => refuse("it is a folder").hint("name the program in it"),
        Some(Errno::ACCESS) => refuse("it is not executable")
            .hint(format!("run `chmod +x {}`, or put its interpreter first in the command", name.display())),
        Some(Errno::NOEXEC) => refuse("it is neither a program for this machine nor a script with a #! line")
            .hint(
                "start the file with a line such as #!/bin/sh, or put its interpreter first in the command",
            ),
        Some(Errno::TOOBIG | Errno::NAMETOOLONG | Errno::LOOP) | None => refuse(&cause.to_string()),
        Some(_) => Error::unavailable(format!("cannot run {name:?}: {cause}")),
    }
}

/// The system says "no such file" also of a script whose interpreter is missing.
fn missing(program: &Path, folder: &Path) -> (String, String) {
    let text = program.to_string_lossy();
    let on_path = !program.is_absolute();
    let why = if on_path { "there is no such program on PATH" } else { "there is no such file" };
    let hint = if let Some(line) = first_line(program).filter(|_| !on_path) {
        return match line.ends_with('\r') {
            true => ("it has Windows line endings".into(), "save it with LF line endings".into()),
            false => (
                format!("its interpreter is missing ({})", line.strip_prefix("#!").unwrap_or("ld.so")),
                "install that, or put another interpreter first in the command".into(),
            ),
        };
    } else if on_path && folder.join(program).is_file() {
        format!("write \"./{text}\" for the file in this folder, or put its interpreter first in the command")
    } else if program.strip_prefix(folder).unwrap_or(program).to_string_lossy().contains(' ') {
        r#"no shell reads the command, so give each argument apart, as in ["python", "train.py"]"#.into()
    } else if on_path {
        "install it, activate its environment, or give its full path".into()
    } else {
        format!("a relative path starts from {}", folder.display())
    };
    (why.into(), hint)
}

fn first_line(file: &Path) -> Option<String> {
    let mut start = Vec::new();
    fs::File::open(file).ok()?.take(256).read_to_end(&mut start).ok()?;
    String::from_utf8_lossy(&start).split('\n').next().map(str::to_owned)
}
