//! Starts commands and programs outside any sandbox, each under a supervisor of its own.

use std::io;
use std::os::fd::OwnedFd;

use tokio::net::unix::pipe::Receiver;

use super::role;
use super::supervised::WaitingSupervisor;
use crate::spawner::{Input, Program, ShellCommand, SpawnedCommand, SpawnedProgram, Spawner};

pub(crate) struct UnixSpawner;

impl Spawner for UnixSpawner {
    fn spawn_command(
        &self,
        command: &ShellCommand,
        wrapper: Option<&[String]>,
    ) -> io::Result<SpawnedCommand> {
        let files: &[OwnedFd] = &[];
        let supervisor =
            WaitingSupervisor::start(role::SUPERVISE_COMMAND, command.input, files, &command.inherited)?;
        supervisor.into_command(&(command, wrapper), None)
    }

    fn spawn_program(&self, program: &Program) -> io::Result<SpawnedProgram> {
        let (errors, their_errors) = io::pipe()?;
        let errors = Receiver::from_owned_fd(errors.into())?;
        let supervisor = WaitingSupervisor::start(
            role::SUPERVISE_PROGRAM,
            Input::Pipe,
            &[their_errors],
            &program.inherited,
        )?;
        let (process, streams) = supervisor.with_order(program)?;
        Ok(SpawnedProgram {
            process,
            input: Box::new(streams.input.ok_or(io::ErrorKind::BrokenPipe)?),
            output: Box::new(streams.output),
            errors: Box::new(errors),
        })
    }
}
