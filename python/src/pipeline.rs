//! Pipelines. The runner has a thread of its own, and hands each function to the thread that called.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{fs, mem, process, thread};

use graven_client::pipeline::{Execution, Step};
use graven_domain::metric::check_key;
use graven_values::{Code, Error, ExecutionId, Name, OrFail, Result};
use graven_workers::Stop;
use graven_workers::pipeline::{self, Call, Declared, Executed, Functions, News, Pipeline, Returned};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Plain, Raise, answer, blocking, to_python};
use crate::connection::Connection;
use crate::data::home;
use crate::run::number;

const LOOK_FOR_STOP: Duration = Duration::from_millis(20);

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(run_functions, module)?)?;
    module.add_function(wrap_pyfunction!(run_pipeline, module)?)?;
    module.add_function(wrap_pyfunction!(execution, module)?)?;
    module.add_function(wrap_pyfunction!(executions, module)?)?;
    module.add_function(wrap_pyfunction!(discard_execution, module)?)
}

/// From the runner. A call whose sender is dropped counts as interrupted.
enum Message {
    Started(ExecutionId),
    Call(Call, Sender<Returned>),
    Ended(Result<()>),
}

fn ended(executed: Result<Executed>) -> Result<()> {
    executed?.error.map_or(Ok(()), Err)
}

/// `caller` is a `graven._steps.Caller`. What a step raised is raised once the execution has failed.
#[pyfunction]
fn run_functions(
    at: &Connection,
    declared: Plain<Declared>,
    script: (String, PathBuf),
    resume: Plain<Option<ExecutionId>>,
    caller: &Bound<PyAny>,
) -> PyResult<()> {
    let (client, home, declared, stop) = (at.client(), home(at), declared.0, Stop::default());
    let (file, (tell, messages), asked) = (declared.checked().raise()?, mpsc::channel(), stop.clone());
    thread::spawn(move || {
        let call = |call| {
            let (reply, returned) = mpsc::channel();
            drop(tell.send(Message::Call(call, reply)));
            returned.recv().map_err(|_| Error::new(Code::Interrupted, "interrupted"))
        };
        let show = |news: News| {
            if let News::Started(id) = news {
                drop(tell.send(Message::Started(id)));
            }
        };
        let functions = Functions { steps: &declared.steps, checkout: &script.1, call: &call };
        let path = script.1.join(&script.0);
        let pipeline = Pipeline { file, path, home, stop: &asked, show: &show, functions: Some(&functions) };
        let executed = match resume.0 {
            None => pipeline.run(&client),
            Some(id) => client.execution(id).and_then(|execution| pipeline.resume(&client, &execution)),
        };
        drop(tell.send(Message::Ended(ended(executed))));
    });
    serve(caller, messages, &stop).inspect_err(|_| stop.ask())
}

fn serve(caller: &Bound<PyAny>, mut messages: Receiver<Message>, stop: &Stop) -> PyResult<()> {
    let (py, own_process, mut raised) = (caller.py(), process::id(), None);
    loop {
        let (message, stop) = (messages, stop.clone());
        let message = blocking(py, move |interrupt| next(message, interrupt, &stop))?;
        messages = message.1;
        match message.0 {
            Message::Started(id) => caller.setattr("execution", id.to_string())?,
            Message::Ended(ended) => return raised.map_or_else(|| ended.raise(), Err),
            Message::Call(call, reply) => {
                let returned = metrics(caller, &call);
                // A step's forked child has no runner to answer.
                if process::id() != own_process {
                    mem::forget((messages, reply));
                    let left = || Err(Error::conflict("a step's forked child returned from it")).raise();
                    return returned.and_then(|_| left());
                }
                match returned {
                    Ok(metrics) => drop(reply.send(Returned::Metrics(metrics))),
                    Err(error) if error.is_instance_of::<PyKeyboardInterrupt>(py) => raised = Some(error),
                    Err(error) => {
                        let thrown = error.clone_ref(py).into_value(py);
                        let (kind, traceback) = caller.call_method1("describe", (thrown,))?.extract()?;
                        drop(reply.send(Returned::Raised { kind, traceback }));
                        raised = Some(error);
                    }
                }
            }
        }
    }
}

/// Once interrupted, it waits for the runner's end, so that the execution can be resumed at once.
fn next(messages: Receiver<Message>, interrupt: &Stop, stop: &Stop) -> Result<(Message, Receiver<Message>)> {
    loop {
        if interrupt.wanted() {
            stop.ask();
        }
        match messages.recv_timeout(LOOK_FOR_STOP) {
            Ok(Message::Started(_) | Message::Call(..)) if interrupt.wanted() => {}
            Ok(message) => return Ok((message, messages)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::internal("the pipeline's runner panicked"));
            }
        }
    }
}

fn metrics(caller: &Bound<PyAny>, call: &Call) -> PyResult<Vec<(String, f64)>> {
    let returned = caller.call_method1("call", (to_python(caller.py(), call)?,))?;
    let metric = |(key, value): (Bound<PyAny>, Bound<PyAny>)| {
        let key: String = key.extract()?;
        check_key(&key).raise()?;
        number(&key, &value).map(|value| (key, value))
    };
    returned.cast::<PyDict>()?.iter().map(metric).collect()
}

#[pyfunction]
fn run_pipeline(py: Python, at: &Connection, path: PathBuf, set: Vec<String>) -> PyResult<String> {
    let (client, home) = (at.client(), home(at));
    blocking(py, move |stop| {
        let bytes =
            fs::read(&path).or_fail(Code::NotFound, format_args!("cannot read {}", path.display()))?;
        let (file, path) = pipeline::read(&bytes, &path, &set)?;
        let executed = Pipeline { file, path, home, stop, show: &|_| {}, functions: None }.run(&client)?;
        executed.error.map_or(Ok(executed.id.to_string()), Err)
    })
}

fn with_steps(mut execution: Execution) -> (Execution, Vec<Step>) {
    let steps = mem::take(&mut execution.steps);
    (execution, steps)
}

#[pyfunction]
fn execution<'py>(py: Python<'py>, at: &Connection, id: Plain<ExecutionId>) -> PyResult<Bound<'py, PyAny>> {
    let client = at.client();
    answer(py, move |_| client.execution(id.0).map(with_steps))
}

#[pyfunction]
fn executions<'py>(py: Python<'py>, at: &Connection, name: Plain<Name>) -> PyResult<Bound<'py, PyAny>> {
    let client = at.client();
    answer(py, move |stop| {
        let all = client.until(stop.0.clone()).executions(Some(&name.0))?;
        Ok(all.into_iter().map(with_steps).collect::<Vec<_>>())
    })
}

#[pyfunction]
fn discard_execution(py: Python, at: &Connection, id: Plain<ExecutionId>) -> PyResult<()> {
    let client = at.client();
    blocking(py, move |stop| pipeline::discard(&client, id.0, stop, || {}))
}
