//! How a command is defined: one row of a table, and one method of `Client` that builds it.

use futures_util::{
    TryFutureExt, TryStreamExt,
    future::{BoxFuture, Either},
};

use crate::{
    Client, Error, Streamed,
    transport::{Responses, Rpc},
};

/// A request, with the way from its response to what the caller gets.
pub trait Command {
    type Request: Rpc;
    type Output: Send;

    fn into_request(self) -> Self::Request;

    fn decode(response: <Self::Request as Rpc>::Response) -> Self::Output;

    /// Adds the next chunk of a streamed reply.
    fn append(output: &mut Self::Output, chunk: Self::Output) {
        *output = chunk;
    }
}

/// Chooses the route before boxing, as a shared call's future is far the smaller.
pub(super) fn run<'a, C: Command + 'a>(
    client: &'a Client,
    request: C::Request,
) -> BoxFuture<'a, Result<C::Output, Error>> {
    match client.connection.share(request) {
        Either::Left(call) => Box::pin(call.map_ok(C::decode)),
        Either::Right(request) => Box::pin(run_alone::<C>(client, request)),
    }
}

/// Calls the command's own RPC and reads all of the reply.
async fn run_alone<C: Command>(client: &Client, request: C::Request) -> Result<C::Output, Error> {
    client.connection.call_and_read(request, read_all::<C>).await
}

async fn read_all<C: Command>(
    mut responses: Responses<<C::Request as Rpc>::Response>,
) -> Result<C::Output, Error> {
    let mut output = C::decode(responses.try_next().await?.ok_or_else(Error::bad_reply)?);
    while let Some(chunk) = responses.try_next().await? {
        C::append(&mut output, C::decode(chunk));
    }
    Ok(output)
}

pub(super) async fn stream<C: Command<Output = Vec<T>>, T: 'static>(
    client: &Client,
    request: C::Request,
) -> Result<Streamed<T>, Error> {
    let decode: fn(_) -> _ = C::decode;
    Ok(Streamed::new(client.connection.call(request).await?.map_ok(decode)))
}

/// Each row reads `Name(method of Client, request) -> output = decoding of the response;`.
macro_rules! commands {
    ($($name:ident($method:ident, $request:ident) -> $output:ty = |$response:ident| $decode:expr
        $(, $append:item)?;)*) => {$(
        #[doc = concat!(
            "See [`", stringify!($method), "`](crate::Client::", stringify!($method), "). ",
            "Gives `", stringify!($output), "`.",
        )]
        #[derive(Debug, Clone)]
        #[must_use = "a command does nothing until it is awaited or put in a batch"]
        pub struct $name<'a> {
            client: &'a $crate::Client,
            request: zset_proto::v1::$request,
        }

        impl $crate::commands::Command for $name<'_> {
            type Request = zset_proto::v1::$request;
            type Output = $output;

            fn into_request(self) -> Self::Request {
                self.request
            }

            fn decode($response: <Self::Request as $crate::transport::Rpc>::Response) -> $output {
                $decode
            }

            $($append)?
        }

        impl<'a> IntoFuture for $name<'a> {
            type Output = Result<$output, $crate::Error>;
            type IntoFuture = futures_util::future::BoxFuture<'a, Self::Output>;

            // Inlined, so that a program compiles only the calls it makes.
            #[inline]
            fn into_future(self) -> Self::IntoFuture {
                $crate::commands::define::run::<Self>(self.client, self.request)
            }
        }
    )*};
}

/// Commands whose reply is streamed. Each row ends `-> item = the response's list of them;`.
macro_rules! streamed_commands {
    ($($name:ident($method:ident, $request:ident) -> $item:ty = $field:ident;)*) => {$(
        commands! {
            $name($method, $request) -> Vec<$item> = |chunk| $crate::values::list(chunk.$field),
            fn append(output: &mut Vec<$item>, chunk: Vec<$item>) {
                output.extend(chunk);
            };
        }

        impl $name<'_> {
            /// Reads the reply as it arrives, where `.await` would collect it.
            pub async fn stream(self) -> Result<$crate::Streamed<$item>, $crate::Error> {
                $crate::commands::define::stream::<Self, _>(self.client, self.request).await
            }
        }
    )*};
}
