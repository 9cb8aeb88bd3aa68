//! Finds and loads ONNX Runtime, which graven does not ship.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs};

use graven_host::{Launch, Process, Slot};
use graven_values::{Code, Error, OrFail, Result};
use ort::environment::{Environment, EnvironmentBuilder};
use ort::logging::LogLevel;

use crate::layout::name;

const VARIABLE: &str = "ORT_DYLIB_PATH";
const HINT: &str = "run `pip install --upgrade onnxruntime`, or set ORT_DYLIB_PATH to its library";
/// Imports nothing of the package, and nothing from the working folder.
const FIND_WHEEL: &str = "import sys; sys.path[:] = filter(None, sys.path); import importlib.util as u; \
                          print(u.find_spec('onnxruntime').submodule_search_locations[0])";

/// A process can load the library only once.
pub fn environment() -> Result<&'static Environment> {
    static LOADED: OnceLock<Result<Environment>> = OnceLock::new();
    let load = || {
        forbid_telemetry();
        let built = library()?.with_telemetry(false).build();
        let environment = built.or_fail(Code::Unavailable, "cannot start ONNX Runtime")?;
        // Its errors come back as values, and its warnings are for the model's author.
        environment.set_log_level(LogLevel::Fatal);
        Ok(environment)
    };
    LOADED.get_or_init(load).as_ref().map_err(Error::clone)
}

/// Microsoft's builds make a device id and send an event as they start, before a call can turn
/// telemetry off. Only this variable prevents that (Privacy.md of ONNX Runtime).
#[allow(unsafe_code)]
fn forbid_telemetry() {
    // SAFETY: Rust's own readers of the environment take a lock. For those in C, this is graven's
    // only change to it, and the first change copies the list and frees nothing that they may hold.
    unsafe { env::set_var("ORT_DISABLE_TELEMETRY", "1") };
}

fn library() -> Result<EnvironmentBuilder> {
    let unusable = |cause| Error::invalid(format!("cannot load ONNX Runtime: {cause}")).hint(HINT);
    if let Some(path) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return ort::init_from(path).map_err(unusable);
    }
    let mut error = Error::invalid("an ONNX model needs ONNX Runtime, which is not installed").hint(HINT);
    let plain = format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}");
    let system = [format!("{plain}.1"), plain].map(PathBuf::from);
    for path in system.into_iter().chain(["python3", "python"].into_iter().filter_map(wheel)) {
        match ort::init_from(&path) {
            Ok(builder) => return Ok(builder),
            Err(ort::LoadDynamicError::Dlopen { .. }) if path.is_relative() => {}
            Err(cause) => error = unusable(cause),
        }
    }
    Err(error)
}

fn wheel(python: &str) -> Option<PathBuf> {
    let launch = Launch {
        command: [python, "-c", FIND_WHEEL].map(str::to_owned).into(),
        folder: ".".into(),
        env: Vec::new(),
        time_limit: Some(Duration::from_secs(20)),
    };
    let mut process = Process::spawn(launch, &Slot::default()).ok()?;
    while !process.poll(Duration::from_secs(1)).over {}
    let output = process.finish().ok()?.output;
    let folders = String::from_utf8_lossy(&output);
    let files = folders.lines().find_map(|folder| fs::read_dir(Path::new(folder).join("capi")).ok())?;
    files.flatten().map(|file| file.path()).find(|file| name(file).starts_with("libonnxruntime."))
}
