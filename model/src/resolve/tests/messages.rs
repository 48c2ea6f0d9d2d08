//! A snapshot of what resolving says when it refuses or warns.

use itertools::Itertools;

use super::Index;

/// A line is `NAME VERSION DEPENDENCIES`.
const INDEX: &str = "
cuda-cudart-11-8 11.8.89-1
cuda-libraries-11-8 11.8.0-1 cuda-cudart-11-8 (>= 11.8.89)
cuda-cudart-12-0 12.0.107-1
cuda-libraries-12-0 12.0.0-1 cuda-cudart-12-0 (>= 12.0.107)
!cuda-cudart-12-1 12.1.55-1
cuda-libraries-12-1 12.1.0-1 cuda-cudart-12-1 (>= 12.1.55)
cuda-cudart-12-4 12.4.127-1
cuda-libraries-12-4 12.4.1-1 cuda-cudart-12-4 (>= 12.4.127)
cuda-cudart-13-0 13.0.96-1
cuda-libraries-13-0 13.0.2-1 cuda-cudart-13-0 (>= 13.0.96)
libcudnn8 8.9.7.29-1+cuda12.2
libcudnn8-dev 8.9.7.29-1+cuda12.2
libcudnn9-cuda-12 9.14.0.64-1
libcudnn9-dev-cuda-12 9.14.0.64-1
libnccl2 2.16.5-1+cuda11.8
libnccl-dev 2.16.5-1+cuda11.8
libnccl2 2.21.5-1+cuda12.4
libnccl-dev 2.21.5-1+cuda12.4
libnccl2 2.20.5-1+cuda12.4
needs-old-nccl 1-1 libnccl2 (<< 2.21)
";

/// Semicolons part a recipe's lines.
const ON_A_DISTRO: &[&str] = &[
    "cuda: 12.3",
    "cuda: 12.4.7",
    "cuda: 9",
    "cuda: 12.1",
    "cuda: 12.4; flavor: devel",
    "cuda: {version: 12.4, libraries: [cublas]}",
    "cuda: 13; gpus: [sm_70]",
    "cuda: 11.8; gpus: [sm_120]",
    "cuda: 13; driver: 470",
    "cudnn: 8",
    "cuda: 12.4; cudnn: 7",
    "cuda: 11.8; cudnn: 9",
    "cuda: 12.4; cudnn: 9.14; gpus: [sm_70]",
    "cuda: 12.0; cudnn: 8",
    "cuda: 13; nccl: 2",
    "cuda: 12.4; nccl: 2.16",
    "cuda: 12.0; nccl: 2.21",
    "cuda: 12.4; nccl: 2; packages: [needs-old-nccl]",
    "cuda: 12.4; packages: [libnccl2=2.0.0-1]",
];
const ON_CUDA_12_0: &[&str] = &["cuda: 13", "cuda: 12.4", "nccl: 2.16"];

#[test]
fn refusals_and_warnings_keep_their_words() {
    let index = Index::of_debs(INDEX);
    let say = |recipe: &str, installed: &[&str], base_cuda: Option<&str>| {
        let base = base_cuda.map_or(String::new(), |version| format!(" (on a base with CUDA {version})"));
        let said = match index.resolve_onto(&recipe.replace("; ", "\n"), installed, base_cuda) {
            Ok(outcome) => outcome.warnings.iter().map(|warning| format!("warning: {warning}")).join("\n"),
            Err(refusal) => format!("error: {refusal}"),
        };
        let said = if said.is_empty() { "(accepted)" } else { &said };
        format!("> {recipe}{base}\n{said}\n")
    };
    let on_a_distro = ON_A_DISTRO.iter().map(|recipe| say(recipe, &[], None));
    let on_cuda =
        ON_CUDA_12_0.iter().map(|recipe| say(recipe, &["cuda-cudart-12-0 12.0.107-1"], Some("12.0.0")));
    let text = on_a_distro.chain(on_cuda).join("\n");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("resolving", text);
    });
}
