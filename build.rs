//! Compiles the schema without protoc, and derives from it the lists of commands and of keys.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

use heck::{ToSnakeCase, ToUpperCamelCase};
use prost_types::{FileDescriptorProto, method_options::IdempotencyLevel};

const SCHEMA: &str = "zset/v1/zset.proto";
const ADMIN_SCHEMA: &str = "zset/v1/admin.proto";
const PEER_SCHEMA: &str = "zset/peer/v1/peer.proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto/zset");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_source_info(true).include_imports(true).open_files([SCHEMA, ADMIN_SCHEMA])?;
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let descriptors = compiler.file_descriptor_set();
    let schema = descriptors.file.iter().find(|file| file.name() == SCHEMA).ok_or("no schema")?;
    fs::write(out.join("commands.rs"), command_table(schema)?)?;
    fs::write(out.join("keys.rs"), key_visitors(schema)?)?;

    tonic_prost_build::configure().compile_fds(descriptors)?;

    // Apart from the rest, as reflection does not offer it.
    let peer = protox::compile([PEER_SCHEMA], ["proto"])?;
    tonic_prost_build::configure().bytes(".").btree_map(".").compile_fds(peer)?;
    Ok(())
}

/// Writes the macro `with_commands` and each request's `Numbered`, from the fields of `Command` and the RPCs they stand for.
fn command_table(schema: &FileDescriptorProto) -> Result<String, Box<dyn Error>> {
    let command = schema.message_type.iter().find(|message| message.name() == "Command");
    let (mut rows, mut numbers) = (String::new(), String::new());
    let fields = &command.ok_or("no message Command")?.field;
    for field in fields.iter().filter(|field| field.oneof_index.is_some()) {
        let method = (schema.service[0].method.iter())
            .find(|method| method.input_type() == field.type_name())
            .ok_or_else(|| format!("Command.{} has no RPC", field.name()))?;
        let name = method.name();
        let function = match name.to_snake_case() {
            keyword if keyword == "type" => "r#type".to_owned(),
            function => function,
        };
        let variant = field.name().to_upper_camel_case();
        let message = name.to_upper_camel_case();
        let shape = if method.server_streaming() { "stream" } else { "unary" };
        let effect = match method.options.as_ref().map(|options| options.idempotency_level()) {
            Some(IdempotencyLevel::NoSideEffects) => "read",
            _ => "write",
        };
        writeln!(
            numbers,
            "impl Numbered for v1::{message}Request {{ const FIELD: u32 = {}; }}",
            field.number()
        )?;
        writeln!(
            rows,
            "({name:?}, {variant}, {function}, {message}Request, {message}Response, \
             {name}Stream, {shape}, {effect})"
        )?;
    }
    Ok(format!(
        "/// Calls the given macro with one row for each field of `Command`:
         /// `(\"ZAdd\", Zadd, z_add, ZAddRequest, ZAddResponse, ZAddStream, unary, write)`.
         /// These are the RPC's name, its variant in `Command` and `Reply`, its method, its
         /// messages, its stream type, `unary` or `stream`, and `read` or `write`.
         #[macro_export]
         macro_rules! with_commands {{ ($expand:ident) => {{ $expand! {{ {rows} }} }}; }}
         {numbers}"
    ))
}

/// Implements `Keyed` for every request and for `Guard`, going by the names of their fields.
fn key_visitors(schema: &FileDescriptorProto) -> Result<String, Box<dyn Error>> {
    let mut code = String::new();
    for message in &schema.message_type {
        if !message.name().ends_with("Request") && message.name() != "Guard" {
            continue;
        }
        let name = message.name().to_upper_camel_case();
        writeln!(code, "impl Keyed for v1::{name} {{ #[inline]")?;
        writeln!(code, "fn visit_keys<'a>(&'a self, _visit: &mut impl FnMut(Key<'a>)) {{")?;
        for field in message.field.iter().map(|field| field.name()) {
            match field {
                "key" | "source" | "destination" => {
                    writeln!(code, "_visit(Key {{ field: {field:?}, name: &self.{field} }});")?;
                }
                "keys" => writeln!(
                    code,
                    "self.keys.iter().for_each(|name| _visit(Key {{ field: \"keys\", name }}));"
                )?,
                "guards" | "commands" => {
                    writeln!(code, "self.{field}.iter().for_each(|it| it.visit_keys(_visit));")?;
                }
                _ => {}
            }
        }
        writeln!(code, "}} }}")?;
    }
    Ok(code)
}
