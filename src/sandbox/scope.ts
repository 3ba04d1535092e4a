import type { Environment } from "../system/environment.ts";
import { findSystemProgram } from "./launcher.ts";

/** The numbers of `prctl` and `socket`, and the architecture's name in a seccomp filter. */
const CALLS: Partial<Record<NodeJS.Architecture, readonly number[]>> = {
  x64: [157, 41, 0xc000003e],
  arm64: [167, 198, 0xc00000b7],
};

/**
 * Landlock's launcher governs only files, and a Unix socket such as Docker's or the desktop's leads out of any
 * sandbox. Node cannot make system calls, but Perl can, and every Debian and Ubuntu has it.
 * Landlock 6 keeps signals and abstract sockets inside, and Landlock 9 the sockets that are files. Before 9, a seccomp
 * filter refuses to make any Unix socket but a pair, and refuses io_uring, which could make one.
 */
const SCOPE = `
my ($prctl, $socket, $arch, $newest, $count) = map { $_ + 0 } splice @ARGV, 0, 5;
my @writable = splice @ARGV, 0, $count;
sub call { my ($number, @rest) = @_; my $result = syscall($number, @rest); $result >= 0 or die "sandbox: $!\\n"; $result }
call($prctl, 38, 1, 0, 0, 0);
my $abi = call(444, 0, 0, 1);
$abi = $newest if $abi > $newest;
if ($abi >= 6) {
  my ($refer, $connect) = (1 << 13, 1 << 16);
  my $rules = call(444, pack("Q3", $abi >= 9 ? $refer | $connect : 0, 0, 3), 24, 0);
  for my $path ($abi >= 9 ? @writable : ()) {
    sysopen(my $place, $path, 010000000) or next;
    call(445, $rules, 1, pack("Q l", -d $path ? $refer | $connect : $connect, fileno $place), 0);
  }
  call(446, $rules, 0);
}
if ($abi < 9) {
  my @filter = (
    [0x20, 0, 0, 4], [0x15, 0, 7, $arch], [0x20, 0, 0, 0], [0x35, 5, 0, 0x40000000], [0x15, 4, 0, 425],
    [0x15, 0, 2, $socket], [0x20, 0, 0, 16], [0x15, 1, 0, 1], [6, 0, 0, 0x7fff0000], [6, 0, 0, 0x5000d]);
  my $code = join "", map { pack "S C C L", @$_ } @filter;
  call($prctl, 22, 2, pack("S x6 P", scalar @filter, $code), 0, 0);
}
exec { $ARGV[0] } @ARGV or die "sandbox: $!\\n";
`;

/**
 * Gives the start of a command line that keeps signals and Unix sockets inside, or undefined without Perl.
 * `newestLandlock` makes it act as on an older kernel.
 */
export async function findScope(
  env: Environment,
  newestLandlock = 9,
): Promise<((writable: readonly string[]) => string[]) | undefined> {
  const perl = await findSystemProgram("perl", env);
  const calls = CALLS[process.arch];
  if (!perl || !calls) return undefined;
  return (writable) => [
    perl,
    "-e",
    SCOPE,
    "--",
    ...[...calls, newestLandlock, writable.length].map(String),
    ...writable,
  ];
}
