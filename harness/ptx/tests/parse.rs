//! The parser, on what compilers write and on what nothing should.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use warpcheck_ptx::Operand::{self, *};
use warpcheck_ptx::{
    Body, FunctionId, Module, RegisterId, Relocation, Symbol as Of, Type, VariableId, parse,
};

const HEADER: &str = ".version 9.0\n.target sm_80\n.address_size 64\n";

fn module(text: &str) -> Module {
    parse(&format!("{HEADER}{text}")).unwrap()
}

fn body(code: &str) -> Body {
    module(&format!(".entry k() {{ {code} }}")).functions.remove(0).body.unwrap()
}

fn error(text: &str) -> String {
    parse(&format!("{HEADER}{text}")).unwrap_err().to_string()
}

fn operands(body: &Body, instruction: usize) -> &[Operand] {
    &body.instructions[instruction].operands
}

fn opcodes(body: &Body) -> Vec<&str> {
    body.instructions.iter().map(|instruction| &*instruction.opcode).collect()
}

fn register(id: u32) -> Operand {
    Register(RegisterId(id))
}

#[test]
fn operands_take_every_form() {
    let body = body(
        ".reg.b64 %rd<2>; .reg .pred p, q; .reg .v2 .f32 %v;
         @!p ld.shared::cta .v1.u32 {%rd0}, [%rd1+-8];
         setp.lt.and.u32 p|q, %tid.x, 0x3fb8aa3bU, !p;
         x _, -1, 010, 0b11, (1 << 4) - WARP_SZ * 2, -7 / 2, 1 ? 2 : 3, -0f3F800000, 1.5e1, [16];
         mov.v2.f32 %v, {%v.y, %v.r};
         tex.2d %rd0, [%rd1, {%rd0, %rd0}];",
    );
    assert_eq!(&*body.instructions[0].opcode, "ld.shared::cta.v1.u32");
    assert!(body.instructions[0].guard.unwrap().negated);
    assert_eq!(operands(&body, 0), [Vector([register(4)].into()), Address(register(5).into(), -8)]);
    let pair = Pair([register(0), register(1)].into());
    let setp = [pair, Special("%tid.x".into()), Integer(0x3fb8_aa3b), Not(RegisterId(0))];
    assert_eq!(operands(&body, 1), setp);
    let integers = [-1i64, 8, 3, -48, -3, 2].map(|value| Integer(value as u64));
    assert_eq!(operands(&body, 2)[1..7], integers);
    let rest = [F32((-1f32).to_bits()), F64(15f64.to_bits()), Address(Integer(16).into(), 0)];
    assert_eq!(operands(&body, 2)[7..], rest);
    let swap = [[2, 3], [3, 2]].map(|lanes| Vector(lanes.map(register).into()));
    assert_eq!(operands(&body, 3), swap);
    assert_eq!(operands(&body, 4)[1], Other);
}

#[test]
fn an_inner_scope_hides_registers_and_labels() {
    let body = body(
        ".reg .b32 t; L: a t;
         { .reg .f64 t; bra L; b t; L: bra END; }
         { c t; bra L; }
         list: .branchtargets L, END; brx.idx t, list;
         END:",
    );
    assert_eq!(body.registers, [Type::B32, Type::F64]);
    assert_eq!([0, 2, 4].map(|at| operands(&body, at)[0].clone()), [0, 1, 0].map(register));
    let target = |at| match operands(&body, at) {
        [Label(label)] => vec![body.labels[label.index()]],
        [_, Targets(labels)] => labels.iter().map(|label| body.labels[label.index()]).collect(),
        other => panic!("{other:?}"),
    };
    assert_eq!([1, 3, 5, 6].map(target), [vec![3], vec![7], vec![0], vec![0, 7]]);
}

#[test]
fn initializers_are_bytes_and_relocations() {
    let module = module(
        ".global .u16 short[4] = {1, -1};
         .const .u8 rows[][3] = {{1}, {2, 3}};
         .global .f32 half = 0.5;
         .global .u64 table[2] = {generic(short)+16, later};
         .global .u8 bytes[2] = {0xFF00(half), 0xFF00(0x1234)};
         .extern .shared .align 16 .b8 dynamic[];
         .func later() { ret; }",
    );
    let [short, rows, half, table, bytes, dynamic] = &module.variables[..] else { panic!() };
    assert_eq!((short.size, &short.initializer[..]), (8, &[1, 0, 255, 255][..]));
    assert_eq!((rows.size, &rows.initializer[..]), (6, &[1, 0, 0, 2, 3][..]));
    assert_eq!(half.initializer, 0.5f32.to_le_bytes());
    let target = Of::Variable(VariableId(0));
    let first = Relocation { at: 0, target, addend: 16, generic: true, byte: None };
    let target = Of::Function(FunctionId(0));
    assert_eq!(
        table.relocations,
        [first, Relocation { at: 8, target, addend: 0, generic: false, ..first }]
    );
    assert_eq!((bytes.relocations[0].byte, bytes.initializer[1]), (Some(1), 0x12));
    assert_eq!((dynamic.size, dynamic.align, dynamic.is_extern), (0, 16, true));
}

#[test]
fn a_declaration_its_definition_and_its_alias_are_one_function() {
    let text = ".func f(.param .b32 a); .func g(.param .b32 a);
        .visible .entry k(.param .u64 .ptr .global .align 1 p) .reqntid 32, 2 .minnctapersm 1
        { .param .b32 x; call g, (x); }
        .func f(.param .b32 b) { ret; }
        .alias g, f;";
    let module = module(text);
    let [f, _, k] = &module.functions[..] else { panic!() };
    assert_eq!(module.variables[f.parameters[0].index()].name, "b");
    assert_eq!(operands(k.body.as_ref().unwrap(), 0)[0], Symbol(Of::Function(FunctionId(0)), 0));
    let pointer = &module.variables[k.parameters[0].index()];
    assert_eq!((pointer.is_pointer, pointer.align, k.required_block), (true, 8, Some([32, 2, 1])));
    let span = f.span.start as usize - HEADER.len()..f.span.end as usize - HEADER.len();
    assert_eq!(text[span].trim(), ".func f(.param .b32 b) { ret; }");
}

#[test]
fn values_passed_in_registers_go_through_parameters() {
    let module = module(
        ".func (.reg .f32 r) f(.reg .u32 a, .reg .f32 b) { mov.f32 r, b; ret; }
         .entry k() { .reg .f32 x; call (x), f, (7, x); }",
    );
    let [callee, caller] = [0, 1].map(|at| module.functions[at].body.as_ref().unwrap());
    assert_eq!(opcodes(callee), ["ld.param.b32", "ld.param.f32", "mov.f32", "st.param.f32", "ret"]);
    assert_eq!(opcodes(caller), ["st.param.b32", "st.param.f32", "call", "ld.param.f32"]);
    let List(arguments) = &operands(caller, 2)[2] else { panic!() };
    assert_eq!(operands(caller, 0), [Address(arguments[0].clone().into(), 0), Integer(7)]);
}

#[test]
fn locations_follow_their_inlined_calls() {
    let module = module(
        r#".entry k() {
             .loc 1 10 1
             .loc 2 5 1, function_name $name, inlined_at 1 10 1
             .loc 1 20 1
             .loc 2 5 1, function_name $name, inlined_at 1 20 1
             .loc 2 1 1, function_name .debug_str+2, inlined_at 2 5 1
             ret;
           }
           .file 1 "caf\303\251.cu", 0, 0
           .file 2 "dir" "b.h"
           .section .debug_info { .b8 1 // }
           }
           .section .debug_str { $name: .b8 102,0
           .b8 103,0 }"#,
    );
    let innermost = module.functions[0].body.as_ref().unwrap().instructions[0].location;
    let chain = std::iter::successors(innermost, |id| module.locations[id.index()].inlined_at);
    let chain = chain.map(|id| &module.locations[id.index()]);
    let chain: Vec<_> = chain.map(|at| (&*at.file, at.line, at.function.as_deref())).collect();
    assert_eq!(
        chain,
        [("dir/b.h", 1, Some("g")), ("dir/b.h", 5, Some("f")), ("café.cu", 20, None)]
    );
}

#[test]
fn files_parse_as_editors_and_newer_compilers_save_them() {
    let text = "\u{feff}/* é */.version 99.1\r\n.target sm_200a, debug\r\n.entry k() {\r\nret;}\0";
    let module = parse(text).unwrap();
    assert_eq!((module.version, &*module.target, module.debug), ((99, 1), "sm_200a", true));
    let ret = &module.functions[0].body.as_ref().unwrap().instructions[0];
    assert_eq!((ret.line, &text[ret.span.start as usize..ret.span.end as usize]), (4, "ret;"));
}

#[test]
fn errors_say_where_and_why() {
    assert_eq!(error(".entry k() {\n  bra L; }"), "line 5, column 7: `L` is not declared");
    assert!(error(".entry k() { ret;").ends_with("but the file ends"));
    assert!(error(".entry k() {} .entry k() {}").ends_with("`k` is defined twice"));
    assert!(error(".global .u8 a[1] = {1, 2};").ends_with("longer than `a`"));
    assert!(error(".global .u8 a = 1 / 0;").ends_with("`/` is not defined for these operands"));
    assert!(parse("__global__ void k() {}").unwrap_err().message.contains("`.version`"));
}

#[test]
fn a_short_file_cannot_ask_for_much() {
    assert_eq!(body(".reg .b32 %r<4000000000>; a %r3999999999;").registers.len(), 1);
    assert_eq!(module(".global .u8 a[1 << 40] = {1};").variables[0].initializer, [1]);
    assert!(error(".global .u8 a[1 << 40][1 << 40];").contains("larger than any memory"));
    assert!(error(".global .u8 a[2][1 << 40] = {{1}, {1}};").contains("expands to more"));
    assert!(error(&format!(".pragma {}", "/* ".repeat(100_000))).ends_with("found `/*`"));
    let nests = [(".entry k() ", "{"), (".entry k() { a ", "{"), (".global .u8 a = ", "{")];
    let expressions = ["(", "-", "1?"].map(|open| (".global .u8 a = ", open));
    for (start, open) in nests.into_iter().chain(expressions) {
        assert!(error(&format!("{start}{}", open.repeat(100_000))).contains("nested more than"));
    }
}

const SAMPLE: &str = r#".global .u64 t [ 2 ] = { generic ( t ) + 1 , 0xFF ( f ) } ;
    .func ( .reg .b32 r ) f ( .reg .v2 .b32 a ) { mov r , a.x ; ret ; } .file 1 "a"
    .entry k ( .param .u64 p ) .maxntid 1 , 2 { .reg .b32 %r < 4 > ; .reg .pred q ;
    .loc 1 2 3 , function_name s + 1 , inlined_at 1 1 1 L : @ ! q ld %r1 , [ p + 4 ] ;
    { call ( %r0 ) , f , ( { %r1 , 0f00000000 } ) ; } mov %r2 , t [ 1 ] ; bra L ; }
    .section .debug_str { s : .b8 1 , 0 } .alias f , k ;"#;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn whatever_parses_has_ids_that_exist(edits: [(u8, u8, bool); 2]) {
        let mut words: Vec<&str> = SAMPLE.split_whitespace().collect();
        for (to, from, deletes) in edits {
            let (to, from) = (usize::from(to) % words.len(), usize::from(from) % words.len());
            words[to] = if deletes { "" } else { words[from] };
        }
        let Ok(module) = parse(&format!("{HEADER}{}", words.join(" "))) else { return Ok(()) };
        for body in module.functions.iter().filter_map(|function| function.body.as_ref()) {
            for operand in body.instructions.iter().flat_map(|it| &it.operands) {
                prop_assert!(exists(operand, body, &module), "{operand:?}");
            }
        }
    }
}

#[test]
fn the_sample_parses_unedited() {
    assert_eq!(module(SAMPLE).functions.len(), 2);
}

fn exists(operand: &Operand, body: &Body, module: &Module) -> bool {
    match operand {
        Register(id) | Not(id) => id.index() < body.registers.len(),
        Label(id) => body.labels[id.index()] as usize <= body.instructions.len(),
        Symbol(Of::Variable(id), _) => id.index() < module.variables.len(),
        Symbol(Of::Function(id), _) => id.index() < module.functions.len(),
        Address(base, _) => exists(base, body, module),
        Vector(all) | List(all) => all.iter().all(|operand| exists(operand, body, module)),
        _ => true,
    }
}
