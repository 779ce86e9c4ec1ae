//! Several commands in one call, each with a reply of its own type.

mod guard;
mod pipeline;
mod received;
mod transaction;

pub use guard::{Comparison, Guard};
pub use pipeline::Pipelined;
use received::Received;
pub use transaction::Transaction;
use zset_proto::{Response, v1};

use crate::{Error, commands::Command, transport::Rpc};

/// What a pipeline or a transaction takes: a command, or a tuple or `Vec` of batches.
///
/// The replies come in the same shape. Only this crate implements the trait.
#[diagnostic::on_unimplemented(
    note = "a batch is a command that does not wait, or a tuple or `Vec` of batches"
)]
pub trait Batch {
    /// Each command's output: what a transaction gives.
    type Output;
    /// Each command's output or error: what a pipeline gives.
    type Results;

    /// What reading the replies needs to know of the commands: the lengths of `Vec`s.
    #[doc(hidden)]
    type Shape: Send + 'static;

    #[doc(hidden)]
    fn write(self, send: &mut impl FnMut(v1::Command)) -> Self::Shape;

    #[doc(hidden)]
    fn read(shape: Self::Shape, replies: &mut Received) -> Self::Results;

    #[doc(hidden)]
    fn all_or_error(results: Self::Results) -> Result<Self::Output, Error>;
}

impl<C> Batch for C
where
    C: Command<Request: Into<v1::Command> + Rpc<Response: Response>>,
{
    type Output = C::Output;
    type Results = Result<C::Output, Error>;
    type Shape = ();

    fn write(self, send: &mut impl FnMut(v1::Command)) {
        send(self.into_request().into());
    }

    fn read((): (), replies: &mut Received) -> Self::Results {
        let (first, mut more) = replies.next_response()?;
        let mut output = C::decode(first);
        while more {
            let chunk;
            (chunk, more) = replies.next_response()?;
            C::append(&mut output, C::decode(chunk));
        }
        Ok(output)
    }

    fn all_or_error(result: Self::Results) -> Self::Results {
        result
    }
}

impl<B: Batch> Batch for Vec<B> {
    type Output = Vec<B::Output>;
    type Results = Vec<B::Results>;
    type Shape = Vec<B::Shape>;

    fn write(self, send: &mut impl FnMut(v1::Command)) -> Self::Shape {
        self.into_iter().map(|batch| batch.write(send)).collect()
    }

    fn read(shapes: Self::Shape, replies: &mut Received) -> Self::Results {
        shapes.into_iter().map(|shape| B::read(shape, replies)).collect()
    }

    fn all_or_error(results: Self::Results) -> Result<Self::Output, Error> {
        results.into_iter().map(B::all_or_error).collect()
    }
}

/// Implements `Batch` for the tuple of the bracketed parts, then for each longer one.
macro_rules! tuples {
    ([$($part:ident $index:tt)+] $($next:ident $next_index:tt $($rest:tt)*)?) => {
        impl<$($part: Batch),+> Batch for ($($part,)+) {
            type Output = ($($part::Output,)+);
            type Results = ($($part::Results,)+);
            type Shape = ($($part::Shape,)+);

            fn write(self, send: &mut impl FnMut(v1::Command)) -> Self::Shape {
                ($(self.$index.write(send),)+)
            }

            fn read(shapes: Self::Shape, replies: &mut Received) -> Self::Results {
                ($($part::read(shapes.$index, replies),)+)
            }

            fn all_or_error(results: Self::Results) -> Result<Self::Output, Error> {
                Ok(($($part::all_or_error(results.$index)?,)+))
            }
        }

        tuples!(@longer [$($part $index)+] $($next $next_index $($rest)*)?);
    };
    (@longer [$($done:tt)+] $next:ident $index:tt $($rest:tt)*) => {
        tuples!([$($done)+ $next $index] $($rest)*);
    };
    (@longer [$($done:tt)+]) => {};
}

tuples!([A 0] B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

/// Any command, with its output dropped, so that one `Vec` can hold different ones.
///
/// ```
/// # zset_client::doctest!(client, {
/// # use zset_client::AnyCommand;
/// let mut steps: Vec<AnyCommand> = vec![client.zincrby("likes", "post", 1.0).into()];
/// steps.push(client.sadd("liked by", ["ada"]).into());
/// client.transaction(steps).await?;
/// assert_eq!(client.dbsize().await?, 2);
/// # });
/// ```
#[derive(Debug, Clone)]
#[must_use = "a command does nothing until it is put in a batch"]
pub struct AnyCommand(v1::Command);

impl<C: Command<Request: Into<v1::Command>>> From<C> for AnyCommand {
    fn from(command: C) -> Self {
        Self(command.into_request().into())
    }
}

impl Batch for AnyCommand {
    type Output = ();
    type Results = Result<(), Error>;
    type Shape = ();

    fn write(self, send: &mut impl FnMut(v1::Command)) {
        send(self.0);
    }

    fn read((): (), replies: &mut Received) -> Self::Results {
        while replies.next_reply()?.more() {}
        Ok(())
    }

    fn all_or_error(result: Self::Results) -> Self::Results {
        result
    }
}
