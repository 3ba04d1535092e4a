import { existsSync, readFileSync } from "node:fs";
import { bestEffort } from "../system/best-effort.ts";

export interface System {
  readonly platform: NodeJS.Platform;
  readonly isContainer: boolean;
  /** AppArmor restricts user namespaces, as on Ubuntu 24.04. */
  readonly isRestricted: boolean;
  /** A sysctl has switched user namespaces off. */
  readonly switchedOff?: string;
}

export function thisSystem(): System {
  const sysctl = (name: string): string | undefined =>
    bestEffort(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim());
  return {
    platform: process.platform,
    isContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
    isRestricted: sysctl("kernel.apparmor_restrict_unprivileged_userns") === "1",
    switchedOff: ["user.max_user_namespaces=15000", "kernel.unprivileged_userns_clone=1"].find(
      (setting) => sysctl(setting.replace(/=.*/, "")) === "0",
    ),
  };
}

/** The one step that gives this system its best sandbox. */
export function remedyFor({ platform, isContainer, isRestricted, switchedOff }: System): string {
  if (platform === "win32") return "Run conductor inside WSL 2 (wsl --install).";
  if (platform === "darwin") {
    return "Install conductor again with npm's --include=optional, and start it outside any other sandbox.";
  }
  if (platform !== "linux") return "Use Linux or macOS.";
  if (isContainer) {
    const options = ["seccomp", "apparmor", "systempaths"].map((name) => `--security-opt ${name}=unconfined`);
    return `Let the container make namespaces: start it with ${options.join(" ")}.`;
  }
  if (isRestricted) {
    return (
      "Let bubblewrap make namespaces: sudo apt install bubblewrap apparmor-profiles && " +
      "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " +
      "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict."
    );
  }
  if (switchedOff) return `Allow user namespaces: sudo sysctl -w ${switchedOff}.`;
  return "Install bubblewrap (sudo apt install bubblewrap).";
}
