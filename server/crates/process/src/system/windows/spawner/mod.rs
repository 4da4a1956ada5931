//! Starts commands and programs, each in a job of its own.

mod console;
mod launch;
mod process;
mod streams;

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::io::OwnedHandle;
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::Arc;

use pillion_protocol::ShellKind;

use self::console::Console;
use self::launch::Launch;
use self::process::JobProcess;
use self::streams::Output;
use crate::environment::Environment;
use crate::spawner::{Input, InputStream, Program, ShellCommand, SpawnedCommand, SpawnedProgram, Spawner};
use crate::system::shells::Shell;
use crate::system::shells::on_unix::words_for_wrapper;

pub(crate) struct WindowsSpawner;

impl Spawner for WindowsSpawner {
    fn spawn_command(
        &self,
        command: &ShellCommand,
        wrapper: Option<&[String]>,
    ) -> io::Result<SpawnedCommand> {
        let environment = with_variables(
            &command.inherited,
            &[own_variables(command.input), command.variables.clone()].concat(),
        );
        let (launch, kind) = match wrapper {
            Some(wrapper) => (in_wrapper(command, wrapper, environment)?, ShellKind::Bash),
            None => in_shell(command, environment)?,
        };
        match command.input {
            Input::Terminal => spawn_in_console(&launch, kind),
            _ => spawn_with_pipes(&launch, command),
        }
    }

    fn spawn_program(&self, program: &Program) -> io::Result<SpawnedProgram> {
        if !program.folder.is_dir() {
            return Err(io::Error::other(format!("the folder {} does not exist", program.folder.display())));
        }
        let environment = with_variables(&program.inherited, &program.variables);
        let launch = Launch::find(&program.command, &program.arguments, environment, &program.folder)?;
        let (errors, their_errors) = io::pipe()?;
        let (errors, errors_end) = Output::start(errors)?;
        let mut child =
            launch.suspended().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(their_errors).spawn()?;
        let streams: Option<(ChildStdin, ChildStdout)> = child.stdin.take().zip(child.stdout.take());
        let process = JobProcess::adopt(OwnedHandle::from(child), errors_end, None)?;
        let (input, output) = streams.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(SpawnedProgram {
            process,
            input: Box::new(tokio::process::ChildStdin::from_std(input)?),
            output: Box::new(tokio::process::ChildStdout::from_std(output)?),
            errors: Box::new(errors),
        })
    }
}

/// The variables that keep a command from waiting on a prompt that nobody sees, and from sharing its processes.
fn own_variables(input: Input) -> Vec<(String, String)> {
    // The user's own builds must not come to rely on a build server that ends with this command.
    let endpoint = format!("pillion-{:x}", RandomState::new().hash_one(std::process::id()));
    let mut variables = vec![
        ("_MSPDBSRV_ENDPOINT_", endpoint.as_str()),
        ("MSBUILDDISABLENODEREUSE", "1"),
        ("UseSharedCompilation", "false"),
        ("GCM_INTERACTIVE", "never"),
    ];
    if input != Input::Terminal {
        // ssh would ask on the command's hidden console.
        variables.push(("SSH_ASKPASS_REQUIRE", "force"));
    }
    variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn with_variables(environment: &Environment, variables: &[(String, String)]) -> Environment {
    let added = variables.iter().map(|(name, value)| (name.into(), value.into()));
    environment.iter().map(|(name, value)| (name.clone(), value.clone())).chain(added).collect()
}

fn in_shell(command: &ShellCommand, environment: Environment) -> io::Result<(Launch, ShellKind)> {
    let shell = Shell::find_on_windows(command.shell, &command.inherited)?;
    let invocation = shell.invocation(&command.line)?;
    let launch = Launch {
        program: invocation.program,
        arguments: invocation.arguments,
        raw_argument: invocation.raw_argument,
        environment: with_variables(&environment, &invocation.variables),
        folder: command.folder.clone(),
    };
    Ok((launch, shell.kind))
}

/// `wrapper` is a program and its arguments, which run the words that follow them on some Unix.
fn in_wrapper(command: &ShellCommand, wrapper: &[String], environment: Environment) -> io::Result<Launch> {
    let (name, arguments) = wrapper.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let arguments = [arguments, &words_for_wrapper(command)?].concat();
    Launch::find(name, &arguments, environment, &command.folder)
        .map_err(|error| io::Error::other(format!("the wrapper `{name}`: {error}")))
}

fn spawn_in_console(launch: &Launch, shell: ShellKind) -> io::Result<SpawnedCommand> {
    let (console, screen) = Console::open(shell == ShellKind::Bash)?;
    let (output, output_end) = Output::start(screen)?;
    let process = JobProcess::adopt(console.spawn(launch)?, output_end, Some(console.clone()))?;
    Ok(SpawnedCommand { process, input: Some(console), output: Box::new(output), tracer: None })
}

fn spawn_with_pipes(launch: &Launch, command: &ShellCommand) -> io::Result<SpawnedCommand> {
    let (output, stdout) = io::pipe()?;
    let (output, output_end) = Output::start(output)?;
    let stderr: Stdio = match &command.errors {
        Some(path) => File::create(path)?.into(),
        None => stdout.try_clone()?.into(),
    };
    let mut input = None;
    let mut stdin = Stdio::null();
    if command.input == Input::Pipe {
        let (theirs, ours) = io::pipe()?;
        input = Some(Arc::new(streams::Input::start(ours)?) as Arc<dyn InputStream>);
        stdin = theirs.into();
    }
    let child = launch.suspended().stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
    let process = JobProcess::adopt(OwnedHandle::from(child), output_end, None)?;
    Ok(SpawnedCommand { process, input, output: Box::new(output), tracer: None })
}
