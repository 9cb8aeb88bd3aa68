//! What graven asks of a cqrs-es aggregate, and the glue that makes a pure decision into one.

use std::fmt::Display;

use cqrs_es::Aggregate;
use graven_values::Error;

use crate::Payload;

/// An aggregate with a stream for each `Id`, named `TYPE/id`. Its `handle` never waits.
pub trait Decide: Aggregate<Services = (), Error = Error, Event: Payload> + 'static {
    type Id: Display + ?Sized;

    fn stream(id: &Self::Id) -> String {
        format!("{}/{id}", Self::TYPE)
    }
}

/// Makes an aggregate of a type that has `decide(&self, Command) -> Result<Vec<Event>>` and
/// `evolve(&mut self, Event)`. The event type derives `strum::IntoStaticStr`.
#[macro_export]
macro_rules! aggregate {
    ($state:ty, stream: $stream:literal / $id:ty, command: $command:ty, event: $event:ty) => {
        impl $crate::Payload for $event {
            fn kind(&self) -> &'static str {
                self.into()
            }
        }

        impl ::cqrs_es::DomainEvent for $event {
            fn event_type(&self) -> String {
                $crate::Payload::kind(self).to_owned()
            }

            fn event_version(&self) -> String {
                <Self as $crate::Payload>::schema($crate::Payload::kind(self)).to_string()
            }
        }

        impl ::cqrs_es::Aggregate for $state {
            const TYPE: &'static str = $stream;
            type Command = $command;
            type Event = $event;
            type Error = ::graven_values::Error;
            type Services = ();

            async fn handle(
                &mut self,
                command: $command,
                _: &(),
                sink: &::cqrs_es::event_sink::EventSink<Self>,
            ) -> ::graven_values::Result<()> {
                for event in self.decide(command)? {
                    sink.write(event, self).await;
                }
                Ok(())
            }

            fn apply(&mut self, event: $event) {
                self.evolve(event);
            }
        }

        impl $crate::Decide for $state {
            type Id = $id;
        }
    };
}
