# The keys that may sign NVIDIA's indexes, each with patterns for the repositories that it counts in.

EB693B3035CD5710E231E123A4B469963BF863CC: ["*"] # deb, from April 2022
610C7B14E068A878070DA4E99CD0A493D42D0685: ["*"] # rpm, from April 2022
02182E60104FCDC26EAE1B8597A5D4CB8793F200: ["*"] # debian13
14BAFBC7562AD710CA04E69905FBB6DA60DF8A40: ["*"] # ubuntu2604
327FC5D76A76DC2099AEF71F7ABC4241CDF6BA43: ["*/rhel10/*"] # known from one third party's record
8033132AA30E535FF7F6059764E003B61940C73E: ["*"] # fedora43
129994480EC63D2789BC98E490DFED2F73CD9B30: ["*"] # fedora44

# Retired in April 2022, so only for repositories that had stopped by then, or may have.
AE09FE4BBD223A84B2CCFCE3F60F4B3D7FA2AF80:
  - "*/machine-learning/*"
  - "*/ubuntu1[457]??/*"
  - "*/ubuntu1810/*"
  - "*/rhel6/*"
  - "*/fedora2?/*"
  - "*/fedora3[0-4]/*"
