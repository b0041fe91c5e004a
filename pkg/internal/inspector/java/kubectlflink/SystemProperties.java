package kubectlflink;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Takes the -D options, which may name a trust store or a proxy, from the JobManager's JVM options.
 * The others size and instrument a JVM, and a mistake in one would keep this one from starting.
 */
final class SystemProperties {
    private static final Pattern WORD = Pattern.compile("(?:[^\\s\"']|\"[^\"]*\"|'[^']*')+");
    private static final Pattern VARIABLE = Pattern.compile("\\$(?:\\{(\\w+)}|(\\w+))");
    private static final Pattern OUR_OWN = Pattern.compile("java\\.io\\.tmpdir|hadoop\\.tmp\\.dir|log4j.*|logback.*");

    private SystemProperties() {}

    /** Goes through the options in the order in which Flink's scripts pass them. */
    static void adopt(Map<String, String> settings) {
        adopt(System.getenv("KUBECTL_FLINK_JAVA_OPTIONS"));
        adopt(System.getenv("JVM_ARGS"));
        String all = settings.getOrDefault("env.java.opts.all", settings.getOrDefault("env.java.opts", ""));
        adoptEither("FLINK_ENV_JAVA_OPTS", settings.getOrDefault("env.java.default-opts.all", ""), all);
        adoptEither("FLINK_ENV_JAVA_OPTS_JM",
                settings.getOrDefault("env.java.default-opts.jobmanager", ""), settings.getOrDefault("env.java.opts.jobmanager", ""));
    }

    private static void adoptEither(String variable, String defaults, String own) {
        String preset = System.getenv().getOrDefault(variable, "");
        adopt(expand(preset.isEmpty() ? unquote(defaults) + " " + unquote(own) : preset));
    }

    private static void adopt(String options) {
        for (Matcher words = WORD.matcher(options == null ? "" : options); words.find(); ) {
            String[] pair = words.group().replaceAll("\"([^\"]*)\"|'([^']*)'", "$1$2").split("=", 2);
            if (pair[0].matches("-D.+") && !OUR_OWN.matcher(pair[0].substring(2)).matches()) {
                System.setProperty(pair[0].substring(2), pair.length == 2 ? pair[1] : "");
            }
        }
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
            variable.appendReplacement(expanded, Matcher.quoteReplacement(System.getenv().getOrDefault(name, "")));
        }
        return variable.appendTail(expanded).toString();
    }
}
