package kubectlflink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The options that Flink's scripts would give a JVM. */
final class JvmOptions {
    static final String JOB_MANAGER = "jobmanager";

    private static final Pattern WORD = Pattern.compile("(?:[^\\s\"']|\"[^\"]*\"|'[^']*')+");
    private static final Pattern VARIABLE = Pattern.compile("\\$(?:\\{(\\w+)}|(\\w+))");
    private static final Pattern OUR_OWN = Pattern.compile("java\\.io\\.tmpdir|hadoop\\.tmp\\.dir|log4j.*|logback.*");

    private JvmOptions() {}

    /** Lists them in the order in which those scripts pass them. */
    static List<String> of(String role, Map<String, String> settings) {
        String all = settings.getOrDefault("env.java.opts.all", settings.getOrDefault("env.java.opts", ""));
        String text = String.join(" ",
                variable("KUBECTL_FLINK_JAVA_OPTIONS"),
                variable("JVM_ARGS"),
                either("FLINK_ENV_JAVA_OPTS", settings.getOrDefault("env.java.default-opts.all", ""), all),
                either(role.equals(JOB_MANAGER) ? "FLINK_ENV_JAVA_OPTS_JM" : "FLINK_ENV_JAVA_OPTS_TM",
                        settings.getOrDefault("env.java.default-opts." + role, ""), settings.getOrDefault("env.java.opts." + role, "")));
        List<String> options = new ArrayList<>();
        for (Matcher words = WORD.matcher(text); words.find(); ) {
            options.add(words.group().replaceAll("\"([^\"]*)\"|'([^']*)'", "$1$2"));
        }
        return options;
    }

    /**
     * Takes the JobManager's -D options, which may name a trust store or a proxy. The others size and instrument a JVM,
     * and a mistake in one would keep this one from starting.
     */
    static void adoptProperties(Map<String, String> settings) {
        for (String option : of(JOB_MANAGER, settings)) {
            String[] pair = option.split("=", 2);
            if (pair[0].matches("-D.+") && !OUR_OWN.matcher(pair[0].substring(2)).matches()) {
                System.setProperty(pair[0].substring(2), pair.length == 2 ? pair[1] : "");
            }
        }
    }

    private static String either(String variable, String defaults, String own) {
        String preset = variable(variable);
        return expand(preset.isEmpty() ? unquote(defaults) + " " + unquote(own) : preset);
    }

    private static String variable(String name) {
        return System.getenv().getOrDefault(name, "");
    }

    private static String unquote(String options) {
        return options.replaceFirst("^\"([^\"]*)\"$", "$1");
    }

    /** Flink's scripts let the shell evaluate the options. Of that, only variables are honoured. */
    private static String expand(String options) {
        StringBuffer expanded = new StringBuffer();
        Matcher variable = VARIABLE.matcher(options);
        while (variable.find()) {
            String name = variable.group(1) != null ? variable.group(1) : variable.group(2);
            variable.appendReplacement(expanded, Matcher.quoteReplacement(variable(name)));
        }
        return variable.appendTail(expanded).toString();
    }
}
